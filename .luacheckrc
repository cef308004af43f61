-- The tool's scripts run in the Lua 5.1 of a Redis server.
std = 'lua51'
read_globals = { 'redis', 'KEYS', 'ARGV', 'struct' }
max_line_length = 100
