"""METEOR 1.5's alignment without Java. Its data is read from the installed pycocoevalcap."""
