from django.urls import path

from chat.views.shares import links, reading

urlpatterns = [
    path("c/<uuid:id>/share", links.dialog, name="share"),
    path("c/<uuid:id>/share/create", links.create, name="create_share"),
    path("shares/", links.listing, name="shares"),
    path("shares/<int:share_id>/revoke", links.revoke, name="revoke_share"),
    path("s/<slug:token>/", reading.page, name="shared"),
    path("s/<slug:token>/file/<slug:digest>", reading.file, name="shared_file"),
    path("s/<slug:token>/source/<slug:source_id>", reading.source, name="shared_source"),
    path("s/<slug:token>/copy", reading.copy, name="copy_share"),
]
