"""Files of images and video."""
