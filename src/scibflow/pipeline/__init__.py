"""The workflow's logic. Data flows through its folders in this order:

settings   what the config and the methods' manifests may say
data       a user's files, and the tasks made from them
planning   the run table, and the jobs that it is cut into
running    what those jobs do
report     the tables, figures and page, from whatever results exist
"""
