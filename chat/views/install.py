"""What a browser needs to install the site to a home screen."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, JsonResponse
from django.templatetags.static import static
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

ICONS = [("192", 192, "any"), ("512", 512, "any"), ("maskable", 512, "maskable")]


@require_safe
@login_not_required  # a browser fetches it without cookies
@cache_control(public=True, max_age=3600)
def manifest(request: HttpRequest) -> JsonResponse:
    home = reverse("chat:home")
    icons = [
        {
            "src": static(f"chat/icons/{name}.png"),
            "sizes": f"{size}x{size}",
            "type": "image/png",
            "purpose": purpose,
        }
        for name, size, purpose in ICONS
    ]
    described = {
        "name": "agentsite",
        "id": home,
        "start_url": home,
        "scope": home,
        "display": "standalone",
        "theme_color": "#ffffff",
        "background_color": "#ffffff",
        "icons": icons,
    }
    return JsonResponse(described, content_type="application/manifest+json")
