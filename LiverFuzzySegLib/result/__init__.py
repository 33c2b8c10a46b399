"""The findings, their stored form and their appearance. All of it needs only numpy."""
