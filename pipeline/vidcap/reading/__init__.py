"""Reading every file of captions: data sets, references, predictions, events and extra text.

There are three steps. `records.py` turns a file into plain records, `roles.py` says which of their
columns is which, and `annotations.py` gives each record's clip and captions. Where a file has two
readings, the run stops, and names the setting that chooses.
"""
