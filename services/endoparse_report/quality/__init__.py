"""Quality figures over the stored procedures, the exams behind them, and their exports."""
