"""The workflow's logic. Data flows through these folders, in this order:

settings    what the config and the methods' manifests may say
data        reading a user's files, and preparing tasks from them
planning    the run table, and the bundles of runs that become jobs
running     what those jobs do
report      the tables, figures and page, from whatever results exist

They share `records` (what a task and a run are), `storage` (the results folder) and `versions`.
The rules reach them through `snakefile`, and a method's script imports from `plugin`.
"""
