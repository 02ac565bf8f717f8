def second_time(now, memory):
    memory["high"] = memory.get("high", 0) + (now.signals.risk > 0.5)
    return memory["high"] == 2
