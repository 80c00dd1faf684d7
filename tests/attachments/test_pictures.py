from io import BytesIO

import pytest
from PIL import Image

from chat.files.file import MB
from chat.files.kinds import read_any
from tests.attachments import samples
from tests.attachments.samples import picture


def sent(data):
    return [Image.open(BytesIO(each.data)) for each in read_any(data).pictures]


def test_a_large_photo_is_turned_upright_and_scaled_down():
    [fitted] = read_any(samples.photo()).pictures
    image = Image.open(BytesIO(fitted.data))
    assert (fitted.media_type, image.format) == ("image/jpeg", "JPEG")
    assert abs(image.height - 2 * image.width) <= 1
    assert image.height <= 2000
    assert len(fitted.data) <= MB
    assert not image.getexif()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF"])
def test_a_picture_is_turned_once(format):
    (image := Image.new("RGB", (60, 40), "white")).paste("black", (0, 0, 30, 20))
    (exif := Image.Exif())[0x0112] = 6
    image.save(buffer := BytesIO(), format, exif=exif)
    [upright] = sent(buffer.getvalue())
    assert upright.size == (40, 60)
    assert max(upright.getpixel((30, 10))) < 50 < min(upright.getpixel((10, 10)))


@pytest.mark.parametrize(
    ("options", "pixel"),
    [
        ({"format": "GIF"}, (0, 128, 128)),
        ({"format": "BMP"}, (0, 128, 128)),
        ({"format": "WEBP", "lossless": True}, (0, 128, 128)),
        ({"mode": "RGBA", "colour": (0, 0, 0, 0)}, (255, 255, 255)),
        ({"mode": "I;16", "colour": 0x8000}, (128, 128, 128)),
    ],
)
def test_other_pictures_become_png_and_look_the_same(options, pixel):
    [image] = sent(picture(**options))
    assert (image.format, image.size, image.getpixel((0, 0))) == ("PNG", (60, 40), pixel)


@pytest.mark.parametrize("is_tall", [True, False])
def test_a_long_screenshot_is_sent_whole_and_unscaled_in_parts(is_tall):
    tall = Image.new("RGB", (1, 14_000))
    tall.putdata([(y // 256, y % 256, 0) for y in range(14_000)])
    tall = tall.resize((1080, 14_000))
    turn = (lambda image: image) if is_tall else lambda image: image.transpose(Image.TRANSPOSE)
    turn(tall).save(buffer := BytesIO(), "PNG", compress_level=1)

    parts = list(map(turn, sent(buffer.getvalue())))
    assert [part.size for part in parts] == [(1080, 1820)] * 8
    rows = {part.getpixel((0, y))[:2] for part in parts for y in range(part.height)}
    assert rows == {divmod(y, 256) for y in range(14_000)}


def test_what_is_not_sent_of_a_picture_is_said():
    more = [Image.new("RGB", (60, 40), "red")]
    assert read_any(picture("GIF", save_all=True, append_images=more)).notes == (
        "Only the first of its 2 frames is sent.",
    )
    assert read_any(picture(size=(5000, 2500), mode="1", colour=0)).notes == (
        "It is sent scaled down, at 2000 × 1000 pixels.",
    )
