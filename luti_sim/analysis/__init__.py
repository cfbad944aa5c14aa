"""What finished runs say: levels compared, scenarios compared, a zone's account."""
