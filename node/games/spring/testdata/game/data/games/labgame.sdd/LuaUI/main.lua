-- Unsynced robot player: its random orders reach other engines only through the network.
local overAt, pausedAt
function GameFrame(n)
  -- A viewer that is behind hears its own chat only after the last frame.
  if overAt and Spring.GetMyPlayerID() == 250 then overAt = Spring.GetTimer() end
  if overAt then return end
  if Spring.GetSpectatingState() then
    if n == 200 then Spring.SendCommands("say s:viewer says hello") end
    if n == 260 then Spring.MarkerAddPoint(500, 0, 600, "viewer marks", false) end
    return
  end
  if n % 15 == 0 then
    local mine, pick = Spring.GetTeamUnits(Spring.GetMyTeamID()), {}
    for _, id in ipairs(mine) do if math.random() < 0.3 then pick[#pick + 1] = id end end
    if #pick > 0 then
      Spring.GiveOrderToUnitArray(pick, CMD.MOVE, { math.random(100, 900), 0, math.random(100, 900) }, {})
    end
  end
  if Spring.GetMyPlayerID() == 1 and n == tonumber(Spring.GetModOptions().leaveframe) then Spring.SendCommands("quitforce") end
  if Spring.GetMyPlayerID() == 0 and n == tonumber(Spring.GetModOptions().pauseframe) then
    pausedAt = Spring.GetTimer()
    Spring.SendCommands("pause 1")
  end
  if n % 100 == 0 then Spring.SendLuaRulesMsg("tick") end
  if n == 90 then Spring.SendCommands("say hello everyone") end
  if n == 120 then Spring.SendCommands("say a:ally secret") end
  if n == 150 then Spring.MarkerAddPoint(300, 0, 400, "marker") end
  if n == 180 then Spring.SendCommands("wbynum " .. Spring.GetMyPlayerID() .. " whisper to self") end
end
function GameOver(winners)
  overAt = Spring.GetTimer()
  Spring.Echo(("LAB gameover frame=%d winner=%s"):format(Spring.GetGameFrame(), tostring(winners[1])))
end
function Update()
  if pausedAt and Spring.DiffTimers(Spring.GetTimer(), pausedAt) > 3 then
    pausedAt = nil
    Spring.SendCommands("pause 0")
  end
  if overAt and Spring.DiffTimers(Spring.GetTimer(), overAt) > 2 then Spring.SendCommands("quitforce") end
end
function MapDrawCmd(player, kind, x, _, z, label)
  if kind == "point" then Spring.Echo(("LAB point player=%d x=%d z=%d label=%s"):format(player, x, z, label)) end
end
function GameProgress(n) Spring.Echo(("LAB behind by %d"):format(n - Spring.GetGameFrame())) end
for _, name in ipairs({ "MapDrawCmd", "GameProgress", "GameFrame", "GameOver", "Update" }) do Script.UpdateCallIn(name) end
