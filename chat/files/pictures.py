"""Makes the copies of a picture that a model is shown: upright, legible and small enough."""

import math
from collections.abc import Iterator
from io import BytesIO

import pi_heif
from PIL import ExifTags, Image, ImageOps

from chat.agent.messages import Picture
from chat.agent.notices import Notice
from chat.files.file import MAX_PICTURES, MB, Reading, Unusable

FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "AVIF", "HEIF", "TIFF", "BMP")
PHOTOS = ("JPEG", "MPO", "AVIF", "HEIF")
MAX_PIXELS = 64_000_000
# Anthropic's limit for a request with more than 20 pictures.
SENT_SIDE = 2_000
# Providers allow 4 or 5 MB for one and 32 MB for a request, which repeats all earlier ones.
SENT_BYTES = 1 * MB
SENT_BYTES_IN_ALL = 8 * MB
OVERLAP = 80  # a line of text that one part cuts is whole in the next
BAND = 250
ORIENTATION = ExifTags.Base.Orientation
TOO_LARGE = Notice("picture_too_large", limit=MAX_PIXELS // 10**6)

pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


def read_picture(data: bytes) -> Reading:
    try:
        with Image.open(BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Unusable(TOO_LARGE)
            return _read(image)
    except Image.DecompressionBombError:
        raise Unusable(TOO_LARGE) from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise Unusable(Notice("picture_damaged")) from error


def _read(image: Image.Image) -> Reading:
    media_type = image.get_format_mimetype() or "image/heif"  # type: ignore[attr-defined]
    is_photo, scale, notes, text = image.format in PHOTOS, _scale(*sorted(image.size)), [], ""
    # A camera's further frames are previews of the first.
    if (frames := getattr(image, "n_frames", 1)) > 1 and image.format != "MPO":
        notes.append(Notice("first_frame_only", count=frames))
    small = _scaled(image, scale)
    if scale < 0.5 and not is_photo:
        notes.append(Notice("scaled_down", width=small.width, height=small.height))
    parts = list(_parts(small))
    if (count := len(parts)) > 1:
        order = "top to bottom" if small.height > small.width else "left to right"
        text = f"[One long picture, sent in {count} parts from {order}. They overlap a little.]"
        notes.append(Notice("sent_in_parts", count=count))
    names = [f"part {n}" for n in range(1, count + 1)] if count > 1 else [""]
    pictures = (encoded(*each, count, is_photo) for each in zip(names, parts, strict=True))
    return Reading(media_type, text, tuple(pictures), tuple(notes), needs_pictures=True)


def _scale(short: int, long: int) -> float:
    """A long picture, such as a scrolling screenshot, keeps its width and is cut into parts."""
    if long <= max(1.5 * SENT_SIDE, 2.5 * short):
        return min(1, SENT_SIDE / long)
    longest = MAX_PICTURES * (SENT_SIDE - OVERLAP) + OVERLAP
    return min(1, 0.75 * SENT_SIDE / short, longest / long)


def _scaled(image: Image.Image, scale: float) -> Image.Image:
    """Upright and on white, since providers differ in what they put behind a transparent pixel.

    It works in bands, so that a large picture is in memory only once.
    """
    width, height = (max(1, round(side * scale)) for side in image.size)
    image.draft(None, (width, height))
    size = image.size
    image.load()
    if image.size != size:  # loading turns a TIFF upright
        width, height = height, width
    small, step = Image.new("RGB", (width, height), "white"), image.height / height
    for top in range(0, height, BAND):
        bottom = min(top + BAND, height)
        band = image.crop((0, math.floor(top * step), image.width, round(bottom * step)))
        if band.mode.startswith("I;16"):
            band = band.convert("I").point(lambda value: value / 256)
        band = band.convert("RGBA").resize((width, bottom - top), Image.Resampling.LANCZOS)
        small.paste(band, (0, top), band)
    small.getexif()[ORIENTATION] = image.getexif().get(ORIENTATION, 1)
    ImageOps.exif_transpose(small, in_place=True)
    return small


def _parts(image: Image.Image) -> Iterator[Image.Image]:
    length = max(image.size)
    count = max(1, math.ceil((length - OVERLAP) / (SENT_SIDE - OVERLAP)))
    step = (length - OVERLAP) / count
    for n in range(count):
        start, end = round(n * step), round((n + 1) * step) + OVERLAP
        is_tall = image.height > image.width
        yield image.crop((0, start, image.width, end) if is_tall else (start, 0, end, image.height))


def encoded(name: str, image: Image.Image, one_of: int, is_photo: bool) -> Picture:
    """It is always encoded anew, which drops where it was taken."""
    limit = min(SENT_BYTES, SENT_BYTES_IN_ALL // one_of)
    if not is_photo and len(data := _saved(image, "PNG")) <= limit:
        return Picture(name, "image/png", data)
    quality = 85
    while len(data := _saved(image, "JPEG", quality)) > limit:
        if quality > 55:
            quality -= 15
        else:
            image = ImageOps.scale(image, 0.8)
    return Picture(name, "image/jpeg", data)


def _saved(image: Image.Image, format: str, quality: int = 85) -> bytes:
    image.save(buffer := BytesIO(), format, quality=quality)
    return buffer.getvalue()
