"""Writes matplotlib's list of fonts, and settings that add a Chinese one, to the working folder."""

from dataclasses import replace
from pathlib import Path

from matplotlib import font_manager, get_cachedir

# What models ask for by habit.
USUAL_NAMES = ("SimHei", "SimSun", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")


def chinese_family() -> str | None:
    def preference(name: str) -> tuple[object, ...]:
        return " SC" not in name, "Sans" not in name and "Hei" not in name, "Mono" in name, name

    for name in sorted(set(font_manager.get_font_names()), key=preference):
        font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties([name])))
        # Last Resort has a box for every character.
        if "Last Resort" not in name and all(font.get_char_index(ord(each)) for each in "汉图"):
            return name
    return None


def main() -> None:
    manager, families = font_manager.fontManager, ["sans-serif"]
    if family := chinese_family():
        families.append(family)
        faces = [each for each in manager.ttflist if each.name == family]
        missing = sorted(set(USUAL_NAMES) - set(manager.get_font_names()))
        manager.ttflist += [replace(face, name=name) for name in missing for face in faces]
    (cache,) = Path(get_cachedir()).glob("fontlist-*.json")
    font_manager.json_dump(manager, cache.name)
    Path("matplotlibrc").write_text(f"font.family: {', '.join(families)}\n", "utf-8")


if __name__ == "__main__":
    main()
