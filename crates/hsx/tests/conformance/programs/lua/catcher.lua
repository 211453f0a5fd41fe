-- Catches an error, and raises it again.
local _, why = pcall(function()
  error("planned", 0) -- <caught>
end)
error(why, 0) -- <uncaught>
