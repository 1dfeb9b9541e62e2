"""Label files as labs write them."""
