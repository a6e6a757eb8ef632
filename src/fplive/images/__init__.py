"""From a path, bytes or an array to grey pixels."""
