"""Where a server of this protocol lists its models, and how it names them."""

from chat.providers.profile import Profile

PATH = "/models"


def model_name(profile: Profile, id: str) -> str:
    # Gemini lists `models/NAME`, and its docs ask for NAME.
    return id.removeprefix("models/") if profile.name == "gemini" else id
