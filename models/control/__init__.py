"""The off-policy parts that DIAYN and DHPG share: replay, actors, critics and the loop."""
