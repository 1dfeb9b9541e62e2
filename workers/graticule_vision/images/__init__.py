"""Reading, cropping and drawing images."""
