"""What exists, without torch: backbones, models and the figures that the papers report."""
