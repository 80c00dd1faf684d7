"""Makes a picture upright, and small enough for every provider."""

from io import BytesIO

from PIL import Image, ImageOps

from chat.files.file import MB, Unusable

MAX_PIXELS = 64_000_000
# Anthropic's limit for a request with more than 20 pictures.
SENT_SIDE = 2_000
# Providers allow 4 or 5 MB for one, but every later request repeats them all.
SENT_BYTES = 1 * MB
TOO_LARGE = f"It has more than {MAX_PIXELS // 10**6} million pixels. Scale it down."


def fit(data: bytes) -> tuple[str, bytes]:
    """Its media type and bytes. It is always encoded anew, which drops where it was taken."""
    try:
        with Image.open(BytesIO(data), formats=("PNG", "JPEG", "GIF", "WEBP")) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Unusable(TOO_LARGE)
            return _encode(_flat(image), is_photo=image.format in ("JPEG", "MPO"))
    except Image.DecompressionBombError:
        raise Unusable(TOO_LARGE) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise Unusable("The picture is damaged. Save or download it again.") from error


def _flat(image: Image.Image) -> Image.Image:
    """On white, since providers differ in what they put behind a transparent pixel."""
    image.draft(None, (SENT_SIDE, SENT_SIDE))
    if image.mode == "I;16":
        image = image.point(lambda value: value / 256)
    image = image.convert("RGBA")
    image.thumbnail((SENT_SIDE, SENT_SIDE))
    ImageOps.exif_transpose(image, in_place=True)
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    return flat


def _encode(image: Image.Image, is_photo: bool) -> tuple[str, bytes]:
    if not is_photo and len(data := _saved(image, "PNG")) <= SENT_BYTES:
        return "image/png", data
    while len(data := _saved(image, "JPEG")) > SENT_BYTES:
        image = ImageOps.scale(image, 0.75)
    return "image/jpeg", data


def _saved(image: Image.Image, format: str) -> bytes:
    image.save(buffer := BytesIO(), format, quality=85)
    return buffer.getvalue()
