"""A user study: blind rating pages for people, and the tally of their answers."""
