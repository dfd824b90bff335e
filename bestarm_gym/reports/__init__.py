"""Reports of a study: one HTML page, tables in Markdown and LaTeX, and figures as files."""

from bestarm_gym.reports.writing import write_figures, write_report

__all__ = ["write_figures", "write_report"]
