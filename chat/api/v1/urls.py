from django.urls import path, re_path

from chat.api.v1 import routes

urlpatterns = [
    path("v1/models", routes.list_models),
    path("v1/models/<path:model>", routes.get_model),
    path("v1/chat/completions", routes.chat_completions),
    re_path("^v1/", routes.unknown),
]
