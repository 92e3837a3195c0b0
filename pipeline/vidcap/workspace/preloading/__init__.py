"""Loading the libraries once for all the stages after `extract` in one `dvc repro`.

DVC starts a new Python for each stage, and importing torch takes longer than captioning a small
data set. So a server does the loading and nothing else, and each such stage runs in a fork of it.
Nothing that one stage does can reach the next, and the server ends when DVC does.
"""
