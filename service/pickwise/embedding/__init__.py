"""Turns images and texts into vectors with a Hugging Face model. Needs the extra `embed`."""
