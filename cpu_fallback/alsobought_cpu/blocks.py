def chosen_rows(job):
    return job.chosen_rows
