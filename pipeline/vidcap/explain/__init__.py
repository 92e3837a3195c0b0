"""What a model attended to as it wrote a caption, as a page or a figure."""
