"""Tests that need more than Python skip where that is missing, but never in CI."""

import os

import pytest


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
