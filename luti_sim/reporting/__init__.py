"""Reports, figures and exports."""
