"""Where the folders that ship with the package lie: inside it in a wheel, beside it in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent

MIGRATIONS = _ROOT / "migrations"
MODELS = _ROOT / "models"
SERVICES = _ROOT / "services"
