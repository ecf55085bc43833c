"""Empowerment, inferred skills, VIC, DIAYN and control over skills."""
