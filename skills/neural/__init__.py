"""VIC and DIAYN: one off-policy learner, assembled for each objective."""
