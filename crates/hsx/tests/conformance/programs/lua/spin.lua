-- Never ends, and never stops printing.
while true do
  print("tick") -- <loop>
end
