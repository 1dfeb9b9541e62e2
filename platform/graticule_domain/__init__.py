"""What the site and the workers both speak."""
