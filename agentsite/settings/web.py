"""Where the site is reached, and what browsers may do with it."""

from urllib.parse import urlsplit

from django.http.request import split_domain_port

from agentsite.settings import accounts, options

AGENT_ORIGIN, AGENT_PREFIX = options.address("AGENT_PUBLIC_URL")

# Any other name is refused, so that a web page cannot reach a local server by DNS rebinding.
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if AGENT_ORIGIN:
    ALLOWED_HOSTS.append(split_domain_port(urlsplit(AGENT_ORIGIN).netloc)[0])
    CSRF_TRUSTED_ORIGINS = [AGENT_ORIGIN]

STATIC_URL = f"{AGENT_PREFIX}/static/"
SESSION_COOKIE_PATH = CSRF_COOKIE_PATH = LANGUAGE_COOKIE_PATH = f"{AGENT_PREFIX}/"
if AGENT_PREFIX:  # the cookie that would hold the admin's notices cannot be given a path
    MESSAGE_STORAGE = "django.contrib.messages.storage.session.SessionStorage"

if AGENT_ORIGIN.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(AGENT_ORIGIN).netloc
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]  # a supervisor asks each process, past the proxy
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = LANGUAGE_COOKIE_SECURE = True
    # HSTS for subdomains and its preloading bind other sites, so are for the domain's owner to add.
    SILENCED_SYSTEM_CHECKS = [*accounts.SILENCED_SYSTEM_CHECKS, "security.W005", "security.W021"]

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}
# A form spends nine bytes on a Chinese character, and the longest message has to fit.
DATA_UPLOAD_MAX_MEMORY_SIZE = max(8 * 1024 * 1024, 16 * options.count("AGENT_MAX_MESSAGE_LENGTH"))
