"""A user study's table, made as `vidcap study tally` makes it."""

from vidcap.report.study_files import read_key
from vidcap.report.study_raters import read_raters
from vidcap.report.study_tally import ratings_table


def tally(folder, files):
    key = read_key(folder)
    return ratings_table(key, read_raters(files, key))
