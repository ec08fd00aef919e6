"""The machine image and the release files, built once into the user's cache folder."""
