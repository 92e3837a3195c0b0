"""From media through a backbone to the store, on local processes or on Ray."""
