"""What is done with a trained generator: pictures, and measures of their quality."""
