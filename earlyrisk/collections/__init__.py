"""Collections of posts and their labels, read from files as they were downloaded."""

from earlyrisk.collections.collection import Collection
from earlyrisk.collections.reading import read

__all__ = ["Collection", "read"]
