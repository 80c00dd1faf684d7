"""The manifest that lets a browser install the site."""

from django.contrib.staticfiles import finders
from django.test.utils import override_script_prefix
from PIL import Image


def test_anyone_gets_the_manifest_and_its_icons_are_as_it_says(client, db):
    response = client.get("/manifest.webmanifest")
    assert response["Content-Type"] == "application/manifest+json"
    found = set()
    for icon in response.json()["icons"]:
        with Image.open(finders.find(icon["src"].removeprefix("/static/"))) as picture:
            assert "{}x{}".format(*picture.size) == icon["sizes"]
        found.add((icon["sizes"], icon["purpose"]))
    assert found == {("192x192", "any"), ("512x512", "any"), ("512x512", "maskable")}


def test_the_installed_site_stays_under_its_prefix(client, db):
    with override_script_prefix("/assistant/"):
        manifest = client.get("/manifest.webmanifest").json()
    assert manifest["start_url"] == manifest["scope"] == "/assistant/"
