"""Worlds and experience. Importing this package registers the `invmdp/...` ids with Gymnasium."""

from . import worlds as worlds
