"""`System`, and its use on stored features, on new files and on a long video's spans."""
