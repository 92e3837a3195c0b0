"""Questions that stored features answer: `vidcap store search` and `vidcap audit`."""
