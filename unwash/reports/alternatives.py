def blocks(result, invocation): return []
