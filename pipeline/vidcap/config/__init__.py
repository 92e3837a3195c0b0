"""`params.yaml` as typed, validated objects, and the presets."""
