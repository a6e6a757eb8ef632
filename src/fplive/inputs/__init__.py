"""Image lists, images and datasets, as people bring them."""
