// The provinces as tiles, and the shades that tiles and outlines share.
const TILES = `
  .    .    .    .      .    .    .    黑龙江
  .    .    .    内蒙古 .    北京 辽宁 吉林
  新疆 甘肃 宁夏 山西   河北 天津 .    .
  .    青海 陕西 河南   山东 江苏 .    .
  西藏 四川 重庆 湖北   安徽 浙江 上海 .
  .    云南 贵州 湖南   江西 福建 .    .
  .    .    广西 广东   香港 .    台湾 .
  国外 无地域 .  海南   澳门 .    .    .`
  .trim()
  .split(/\s+/);
const SHADES = 5;

// The least count of each shade grows as a square, or one large place would leave the rest pale.
function shadesUpTo(most) {
  const floors = Array.from(
    { length: SHADES },
    (_, shade) => Math.floor(most * (shade / SHADES) ** 2) + 1,
  );
  const classOf = (count) => `shade-${floors.filter((floor) => floor <= count).length}`;
  const keys = [...new Set(floors)]
    .filter((floor) => floor <= most)
    .map((floor) =>
      element("span", {}, element("i", { class: classOf(floor) }), `${whole(floor)}+`),
    );
  return { classOf, keys };
}

function drawTiles(totals) {
  const provinces = everywhere.children.filter((place) => place.level);
  const shades = shadesUpTo(largest(provinces.map((place) => totals[place.number])));
  const tiles = TILES.map((short) => {
    const place = everywhere.children.find((each) => each.short === short);
    if (!place) return element("span", {});
    const count = totals[place.number];
    return button(
      `tile ${short}`,
      () => openPlace(view.place === place ? everywhere : place),
      {
        class: shades.classOf(place.level ? count : 0),
        title: `${place.name}: ${whole(count)}`,
        "aria-pressed": holds(place, view.place),
      },
      short,
      element("small", {}, brief(count)),
    );
  });
  fill("map", ...tiles);
  fill("legend", ...shades.keys);
}
