"""What a skeleton is made of, and the skeleton itself."""
