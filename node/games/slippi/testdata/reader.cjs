#!/usr/bin/env node
// Says what slippi-js reads in a finished FILE. With -i ORDERS -e REPORT it stands in for
// playback Dolphin: it reads the growing file that ORDERS names, to the game's end.
const {createHash} = require("node:crypto");
const fs = require("node:fs");
const {SlippiGame} = require("@slippi/slippi-js/node");

function summary(game) {
  const frames = game.getFrames(), hash = createHash("sha256");
  const numbers = Object.keys(frames).map(Number).sort((a, b) => a - b);
  for (const n of numbers) hash.update(JSON.stringify([frames[n].players, frames[n].followers]));
  return JSON.stringify([game.getSettings().stageId, numbers.length, hash.digest("hex"), game.getGameEnd()]);
}

const [first, orders, , report] = process.argv.slice(2);
if (first === "-i") {
  const game = new SlippiGame(JSON.parse(fs.readFileSync(orders)).replay, {processOnTheFly: true});
  const timer = setInterval(() => {
    game.getLatestFrame();
    if (game.getGameEnd()) {
      fs.writeFileSync(report, summary(game));
      clearInterval(timer);
    }
  }, 16);
} else {
  const game = new SlippiGame(first);
  console.log(summary(game), JSON.stringify(game.getMetadata()));
}
