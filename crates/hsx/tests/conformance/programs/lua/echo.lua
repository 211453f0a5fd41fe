-- Writes each line of its input backwards.
for line in io.lines() do
  print(line:reverse())
end
